"""Runs one fuzzing target of the tests over a range of seeds.

python tools/fuzz.py tests/frontend/test_fuzzed_sources.py OSL 0:200000 --keep findings
"""

import argparse
import dataclasses
import os
import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import fuzzing


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", help="a test file")
    parser.add_argument("target", help="the name of a fuzzing.Target in it")
    parser.add_argument("seeds", help="START:STOP, or one seed, whose input is then printed and run in this process")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the first input of each kind of finding")
    parser.add_argument("--samples", type=Path, nargs="+", metavar="FILE", help="mutate these, not the target's own")
    return parser.parse_args()


def as_bytes(data):
    return data if isinstance(data, bytes) else str(data).encode(errors="backslashreplace")


def main():
    args = arguments()
    target = runpy.run_path(args.file)[args.target]
    if args.samples:
        samples = [path.read_bytes() for path in args.samples]
        if isinstance(target.samples[0], str):
            samples = [sample.decode(errors="replace") for sample in samples]
        target = dataclasses.replace(target, samples=samples)
    if ":" not in args.seeds:
        data = target.input(int(args.seeds))
        os.write(sys.stdout.fileno(), as_bytes(data))
        target.run(data)
        return 0
    report = fuzzing.Report()
    for seed, outcome, details in fuzzing.results(target, range(*map(int, args.seeds.split(":")))):
        if details and outcome not in report.findings:
            print(f"seed {seed}: {outcome}", flush=True)
            if args.keep:
                args.keep.mkdir(parents=True, exist_ok=True)
                (args.keep / f"{args.target}-{seed}").write_bytes(as_bytes(target.input(seed)))
        report.add(seed, outcome, details)
        if report.counts.total() % 10_000 == 0:
            print(f"to seed {seed}, {report.summary()}", flush=True)
    spent = os.times()
    print(f"{report}\n{spent.children_user + spent.children_system:.0f} s of processor time")
    return bool(report.findings)


if __name__ == "__main__":
    sys.exit(main())
