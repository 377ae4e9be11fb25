#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: prometheus.sh
#
# Unpacks Debian's Prometheus and node_exporter into the cache, unless they are
# there, and prints the folder of their programs. The tests of 'hist --prometheus'
# use them.
#
# Nothing is installed: each package would start a server.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

root=$(cached_packages prometheus prometheus prometheus-node-exporter) ||
	die "cannot fetch Prometheus; it needs Debian 12's main archive"
echo "$root/usr/bin"
