"""A real Grid Engine, on a host of `hosts.py`. Debian's packages of it conflict with Slurm's qsub,
so they are unpacked, not installed: `.ci/run` does that, and names the folder in GRID_ENGINE."""

import os
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from slurm import daemon, output, until

UNPACKED = Path(os.environ.get("GRID_ENGINE", Path(__file__).parents[1] / ".venv/gridengine"))
PROGRAMS, SHARED = UNPACKED / "usr/lib/gridengine", UNPACKED / "usr/share/gridengine"
# It must find its host's name, and its libraries in /usr/lib. Each command has mounts of its own.
_MOUNTS = """mount --bind "$SGE_ROOT/hosts" /etc/hosts
mount -t overlay overlay -o "lowerdir=$0/usr/lib:/usr/lib" /usr/lib
exec "$@"
"""


def is_available():
    return os.geteuid() == 0 and (PROGRAMS / "sge_qmaster").exists()


def _changed(text, **values):
    for key, value in values.items():
        text = re.sub(rf"(?m)^{key}\s.*$", f"{key} {value}", text)
    return text


@contextmanager
def running_grid_engine(host):
    """It has one queue of four slots, and the parallel environment "threads"."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sge-")))
        root.chmod(0o755)
        common = root / "default/common"
        for folder in (common, root / "spool", root / "qmaster/job_scripts", root / "execd"):
            folder.mkdir(parents=True)
        (root / "util").symlink_to(SHARED / "util")
        for name in ("bin", "lib", "utilbin"):
            (root / name).mkdir()
            (root / name / output(SHARED / "util/arch").strip()).symlink_to(PROGRAMS)
        (common / "act_qmaster").write_text(host.name)
        (root / "hosts").write_text(f"127.0.0.1 localhost\n{host.address} {host.name}\n")
        bootstrap = _changed(
            (SHARED / "default-bootstrap").read_text(),
            admin_user="none",
            spooling_params=root / "spool",
            binary_path=root / "bin",
            qmaster_spool_dir=root / "qmaster",
        )
        (common / "bootstrap").write_text(bootstrap)
        configuration = _changed(
            (SHARED / "default-configuration").read_text(),
            execd_spool_dir=root / "execd",
            mailer="/bin/true",
            min_uid=0,
            min_gid=0,
            load_report_time="00:00:02",
        )
        (root / "configuration").write_text(configuration)
        variables = {"SGE_ROOT": str(root), "SGE_CELL": "default", "SGE_ND": "1"}
        variables |= {"SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445"}
        variables |= {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(PROGRAMS)}
        stack.enter_context(mock.patch.dict(os.environ, variables))
        prefix = *host.prefix, "sh", "-ec", _MOUNTS, UNPACKED

        def run(*command):
            subprocess.run([*prefix, *command], check=True)

        def configure(flag, text, **values):
            (root / "object").write_text(_changed(text, **values))
            run("qconf", flag, root / "object")

        run("spoolinit", "berkeleydb", "libspoolb", root / "spool", "init")
        run("spooldefaults.bin", "configuration", root / "configuration")
        run("spooldefaults.bin", "complexes", SHARED / "util/resources/centry")
        run("spooldefaults.bin", "usersets", SHARED / "util/resources/usersets")
        run("spooldefaults.bin", "managers", "root")
        stack.enter_context(daemon(*prefix, "sge_qmaster"))
        until(lambda: host.name in output(*prefix, "qconf", "-sh"), 20)
        run("qconf", "-as", host.name)
        configure("-Msconf", output(*prefix, "qconf", "-ssconf"), schedule_interval="0:0:1")
        configure("-Ap", (SHARED / "util/resources/pe/smp").read_text(), pe_name="threads")
        queue = {"qname": "all.q", "hostlist": host.name, "slots": 4, "pe_list": "threads"}
        configure("-Aq", output(*prefix, "qconf", "-sq"), load_thresholds="NONE", **queue)
        stack.enter_context(daemon(*prefix, "sge_execd"))
        yield prefix
