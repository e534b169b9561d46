"""The reference scheduler's command line."""

import logging
import signal
from argparse import ArgumentParser
from pathlib import Path

from reference_impl.flaws import UnknownFlawError, parts
from reference_impl.scheduler.election import LostLeaseError
from reference_impl.scheduler.kubeconfig import KubeconfigError, connect
from reference_impl.scheduler.loop import Loop


def main() -> None:
    parser = ArgumentParser(prog="python -m reference_impl.scheduler")
    parser.add_argument("--kubeconfig", type=Path, required=True, metavar="FILE")
    parser.add_argument("--scheduler-name", default="reference", metavar="NAME")
    parser.add_argument("--flaw", metavar="NAME", help="one of `schedcheck list flaws`")
    parser.add_argument("--leader-elect", choices=("true", "false"), default="false")
    options = parser.parse_args()
    try:
        chosen = parts(options.flaw or None)
        client = connect(options.kubeconfig)
    except (UnknownFlawError, KubeconfigError) as error:
        parser.exit(2, f"{error}\n")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    name = options.scheduler_name
    election = chosen.election(client, name) if options.leader_elect == "true" else None
    try:
        Loop(chosen.assemble(name), client).run(election)
    except LostLeaseError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
