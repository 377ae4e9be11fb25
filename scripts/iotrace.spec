# SPDX-License-Identifier: GPL-2.0
# scripts/rpm.sh defines iotrace_version, and stage, where it has installed the files.

%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: iotrace
Version: %{iotrace_version}
Release: 1
Summary: Tracer of disk I/O and the code behind it
License: GPL-2.0-only

%description
iotrace shows which I/O was slow, why the program waited, and whose code is to blame.

%package dkms
Summary: Tracer of disk I/O and the code behind it (module source)
BuildArch: noarch
Requires: dkms
Requires(post): dkms
Requires(preun): dkms
Recommends: iotrace-tools

%description dkms
This package holds the source of the kernel module. DKMS builds it for the
kernels whose headers are installed.

%package tools
Summary: Tracer of disk I/O and the code behind it (tool)
Recommends: iotrace-dkms = %{version}-%{release}
Recommends: kmod

%description tools
This package holds iotracectl, its manual and the headers for other clients.
Tracing needs the module from iotrace-dkms; reading a recording does not.

%install
cp -a "%{stage}/." "%{buildroot}"

%post dkms
# DKMS would keep a module that it built from other source under this number.
dkms remove iotrace/%{version} --all >/dev/null 2>&1
dkms add iotrace/%{version} || exit
for modules in /lib/modules/*; do
	[ ! -e "$modules/build" ] || dkms install iotrace/%{version} -k "${modules##*/}" ||
		echo "iotrace: the module did not build for ${modules##*/}; see 'dkms status'" >&2
done

%preun dkms
# If the same number is installed again, this runs after the new package's script.
if [ "$1" = 0 ] || [ "$(rpm -q --qf '%%{VERSION}\n' iotrace-dkms | sort -u | wc -l)" != 1 ]; then
	dkms remove iotrace/%{version} --all || :
fi

%preun tools
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now iotrace-hist.service iotrace-watch.service || :
fi

%files dkms
/usr/src/iotrace-%{version}

%files tools
/usr/bin/iotracectl
/usr/include/linux/iotrace*.h
/usr/lib/systemd/system/*.service
/usr/share/bash-completion/completions/iotracectl
%doc /usr/share/doc/iotrace
%doc /usr/share/man/man8/iotracectl.8
