"""Runs postgres_tests, with this script's arguments, against a PostgreSQL server of its own.

The server has only a Unix socket, in a temporary folder. `./dev peers` provides it and runs this.
"""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

TESTS = Path(os.environ["WEFT_PROGRAMS"]) / "postgres_tests"
# Variables such as PGHOST would lead to some other server.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PG")}

# PostgreSQL refuses to run as root.
USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
AS_USER = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}",
           "--clear-groups"] if USER else []

SETTINGS = """
listen_addresses = ''
unix_socket_directories = '{data}'
port = 5432
fsync = off
jit = off  # It needs LLVM.
shared_buffers = 16MB
dynamic_shared_memory_type = mmap  # Inside the folder.
"""

# A test may have left the server frozen.
CLEAN_UP = """
read -r _
if [ -f "$1/data/postmaster.pid" ]; then
  kill -CONT "$(head -n 1 "$1/data/postmaster.pid")"
  sh "$1/pg_ctl" stop --mode=immediate
fi
rm -rf "$1"
"""


@contextmanager
def server_folder():
    """Gives a folder, and a pipe. Once that closes, the server is stopped and the folder removed.

    A process outside our tree does so, which works even if ctest kills us and all our children.
    """
    folder = Path(tempfile.mkdtemp(prefix="weft-postgres-"))
    with subprocess.Popen(["setsid", "--fork", "sh", "-c", CLEAN_UP, "sh", folder], env=ENVIRONMENT,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cleaner:
        try:
            folder.chmod(0o755)
            yield folder, cleaner.stdin.fileno()
        finally:
            cleaner.communicate()


def find_programs(folder):
    """Gives the folder of initdb and pg_ctl, at a place where the server's user can run them."""
    found = shutil.which("initdb")
    programs = Path(found).resolve().parent if found else None
    if not programs or not (programs / "pg_ctl").exists():
        sys.exit("PostgreSQL's initdb and pg_ctl are not on the PATH. Run ./dev peers.")
    if subprocess.run([*AS_USER, "test", "-x", programs / "initdb"]).returncode == 0:
        return programs
    if not programs.match("usr/lib/postgresql/*/bin"):
        sys.exit(f"The server's user cannot run {programs}/initdb.")
    # Debian's package, unpacked in a private checkout. It finds its files by relative paths.
    usr = programs.parents[3]
    for part in ("lib/postgresql", "share/postgresql"):
        shutil.copytree(usr / part, folder / "usr" / part, symlinks=True,
                        ignore=shutil.ignore_patterns("bitcode", "man"))
    subprocess.run(["chmod", "-R", "a+rX", folder / "usr"], check=True)
    return folder / "usr" / programs.relative_to(usr)


def main():
    with server_folder() as (folder, pipe):
        programs = find_programs(folder)
        # The server trusts whoever reaches its socket, and that is in here.
        data, log = folder / "data", folder / "data" / "log"
        data.mkdir(mode=0o700)
        if USER:
            os.chown(data, USER.pw_uid, USER.pw_gid)
        pg_ctl = [*AS_USER, programs / "pg_ctl", "--silent", "--wait", "-D", data, "-l", log]
        (folder / "pg_ctl").write_text(f'cd / && exec {shlex.join(map(str, pg_ctl))} "$@"\n')

        subprocess.run([*AS_USER, programs / "initdb", "--auth=trust", "--username=weft",
                        "--encoding=UTF8", "--no-locale", "--no-sync", data], cwd="/", check=True,
                       env=ENVIRONMENT, stdout=subprocess.DEVNULL, pass_fds=[pipe])
        with open(data / "postgresql.conf", "a") as settings:
            settings.write(SETTINGS.format(data=data))
        if subprocess.run(["sh", folder / "pg_ctl", "start"], env=ENVIRONMENT).returncode != 0:
            sys.exit(log.read_text())

        # Even libpq's default server is one that does not exist.
        ours = {"WEFT_POSTGRES": str(folder), "PGHOST": str(folder / "no-default"),
                "PGSERVICEFILE": str(folder / "services"), "PGPASSFILE": str(folder / "passwords")}
        return subprocess.run(["setpriv", "--pdeathsig=KILL", TESTS, *sys.argv[1:]],
                              env=ENVIRONMENT | ours).returncode


if __name__ == "__main__":
    sys.exit(main())
