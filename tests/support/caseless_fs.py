"""A FUSE file system that keeps the case of names and ignores it, as a Mac's disk does.

It shows the folder STORE at MOUNT, until its stdin closes. Linux's own casefold file systems cannot
change only a name's case, and exFAT has no modes or links. Debian's Python runs it, for fusepy.

    /usr/bin/python3 caseless_fs.py STORE MOUNT
"""

import os
import subprocess
import sys
import threading

import fusepy


def on_path(function):
    return lambda self, path, *rest: function(self.real(path), *rest)


class Caseless(fusepy.Operations):
    use_ns = True

    def __init__(self, store):
        self.store = store

    def real(self, path):
        if os.path.lexists(self.store + path):
            return self.store + path
        folder, name = os.path.split(path)
        folder = self.real(folder)
        same = (each for each in os.listdir(folder) if each.casefold() == name.casefold())
        return os.path.join(folder, next(same, name))

    chmod, chown, mkdir, rmdir = map(on_path, (os.chmod, os.lchown, os.mkdir, os.rmdir))
    open, readlink, unlink = map(on_path, (os.open, os.readlink, os.unlink))

    def getattr(self, path, handle=None):
        found = os.fstat(handle) if handle else os.lstat(self.real(path))
        plain = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")
        times = {name: getattr(found, f"{name}_ns") for name in ("st_mtime", "st_ctime")}
        return {name: getattr(found, name) for name in plain} | times

    def readdir(self, path, handle):
        entries = [(each.name, each.inode()) for each in os.scandir(self.real(path))]
        return [(name, {"st_ino": inode}, 0) for name, inode in entries]

    def rename(self, old, new):
        source, target = self.real(old), self.real(new)
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(source, target)

    def symlink(self, path, target):
        os.symlink(target, self.real(path))

    def link(self, path, source):
        os.link(self.real(source), self.real(path))

    def utimens(self, path, times=None):
        os.utime(self.real(path), follow_symlinks=False, **({"ns": times} if times else {}))

    def truncate(self, path, size, handle=None):
        os.truncate(handle or self.real(path), size)

    def create(self, path, mode):
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)


def unmount_at_end_of_input(mount):
    sys.stdin.read()
    subprocess.call(["fusermount", "-u", "-z", mount])
    os._exit(0)


if __name__ == "__main__":
    store, mount = sys.argv[1:]
    threading.Thread(target=unmount_at_end_of_input, args=[mount], daemon=True).start()
    # The kernel takes two spellings for two files, so it must remember nothing about either.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    fusepy.FUSE(Caseless(store), mount, foreground=True, nothreads=True, use_ino=True, **uncached)
