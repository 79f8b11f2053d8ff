"""Tells a network disk from one of this computer's own."""

import sys
from pathlib import Path

import psutil

# The folders that a virtual machine or WSL shares with its host count too.
_NETWORK = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs", "rclone"}
    | {"gvfsd-fuse", "s3fs", "gcsfuse", "ceph", "glusterfs", "lustre", "gpfs", "beegfs"}
    | {"9p", "drvfs", "vboxsf", "vmhgfs-fuse", "prl_fs"}
)


def network_disk(path: Path) -> str | None:
    """The kind of network disk that holds `path`, or None for a local one."""
    path = path.resolve()
    if sys.platform == "win32":  # Resolving turns a mapped drive into \\server\share.
        return "a Windows share" if path.drive.startswith("\\\\") else None
    mounts = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    nearest = next((mounts[place] for place in (path, *path.parents) if place in mounts), "")
    kind = nearest.removeprefix("fuse.")
    return kind if kind in _NETWORK else None
