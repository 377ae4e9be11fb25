# SPDX-License-Identifier: GPL-2.0
"""What the guest's kernel has. Its release says little, since vendors backport."""
import functools
import os
import re
import unittest
from pathlib import Path

# The folder that scripts/kernel.sh made.
FOLDER = next(folder for folder in Path("/lib/modules", os.uname().release).resolve().parents
              if (folder / "vmlinuz").exists())

# The option that gives each module which a test loads.
OPTIONS = dict(
    brd="BLK_DEV_RAM", btrfs="BTRFS_FS", cbc="CRYPTO_CBC", crc32="CRYPTO_CRC32", cts="CRYPTO_CTS",
    dm_cache_smq="DM_CACHE_SMQ", dm_crypt="DM_CRYPT", dm_delay="DM_DELAY", dm_mod="BLK_DEV_DM",
    dm_multipath="DM_MULTIPATH", dm_round_robin="DM_MULTIPATH", dm_zero="DM_ZERO",
    dm_thin_pool="DM_THIN_PROVISIONING", ecb="CRYPTO_ECB", f2fs="F2FS_FS", fuse="FUSE_FS",
    loop="BLK_DEV_LOOP", nfsd="NFSD", nfsv4="NFS_V4", null_blk="BLK_DEV_NULL_BLK",
    nvme_tcp="NVME_TCP", nvmet_tcp="NVME_TARGET_TCP", raid0="MD_RAID0", raid1="MD_RAID1",
    scsi_debug="SCSI_DEBUG", xfs="XFS_FS", xts="CRYPTO_XTS", zram="ZRAM")


@functools.cache
def configuration():
    return (FOLDER / "build/.config").read_text()


def has_option(name):
    return f"\nCONFIG_{name}=" in configuration()


def needs(*options):
    """Ends the running case, with the names of those options that the kernel lacks."""
    missing = [f"CONFIG_{name}" for name in options if not has_option(name)]
    if missing:
        raise unittest.SkipTest(f"needs a kernel with {' and '.join(missing)}")


def explain_failure(program, *arguments):
    """Ends the running case if a command has failed for want of an option."""
    if program == "modprobe":
        needs(*(OPTIONS[name] for name in arguments if name in OPTIONS))
    elif program == "swapon":
        needs("SWAP")


@functools.cache
def declares(header, word):
    """Whether a header in include/linux has that word."""
    trees = *FOLDER.glob("root/usr/src/*-common*"), FOLDER / "build/source", FOLDER / "build"
    path = next(tree for tree in trees if (tree / "include/linux/fs.h").exists())
    path /= f"include/linux/{header}"
    return path.exists() and bool(re.search(rf"\b{word}\b", path.read_text(errors="replace")))
