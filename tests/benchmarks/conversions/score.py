"""Runs `axiscope diff` with default inputs on the pairs in some folders, and counts how often it is right.

Each repair is run in onnxruntime, on inputs that Axiscope has not seen. The exit status is 1 if a target is missed.
"""
import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
from onnx_runs import onnx_error
from pairs import NOISE, read_probes

FALSE_EQUIVALENT, FALSE_CONFIRMED, FALSE_ALARM = 'false "equivalent"', 'false "confirmed"', "false alarm"
INCOMPLETE, WRONG_NODE, WRONG_CAUSE, NO_ANSWER = "incomplete", "wrong node", "wrong cause", "no answer"


def diff(program, folder, case, *options, limit):
    command = [program, "diff", folder / case["a"], folder / case["b"], "--json", *options]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return {"failure": f"nothing in {limit} s"}
    if done.returncode not in (0, 1):
        return {"failure": f"exit {done.returncode}: {done.stderr.strip()[-300:]}"}
    return json.loads(done.stdout)


def flaw_of_repair(folder, case, report, path):
    """A repair must lower the error, and one that is said to hold must leave no more than the conversion's noise."""
    try:
        error = onnx_error(onnx.load(path), read_probes(folder), case.get("in_float16", False))
    except Exception as refusal:
        return f"the repaired file doesn't load: {str(refusal)[:200]}"
    if error >= (case["error"] or math.inf):
        return f"the repair changes the error from {case['error'] or math.inf:.2g} to {error:.2g}"
    if report["repair"]["holds"] and error > 2 * NOISE[case["precision"]]:
        return f"the repair is said to hold, and leaves an error of {error:.2g}"
    return None


def judge(folder, program, limit):
    """Returns the case, with what is wrong with Axiscope's answer under `flaws`."""
    case = json.loads((folder / "case.json").read_text())
    flaws = {}
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        repaired = Path(scratch, "repaired.onnx")
        report = diff(program, folder, case, *([] if case["equivalent"] else ["--fix", repaired]), limit=limit)
        if "failure" in report and not case["equivalent"] and report["failure"].startswith("exit 2"):
            report = diff(program, folder, case, limit=limit)
        first = report.get("first_difference") or {}
        found = f"{first.get('cause')} at {first.get('node_b')}: {first.get('explanation')}"
        is_confirmed = any(difference["confirmed"] for difference in report.get("differences", []))
        if "failure" in report:
            flaws[NO_ANSWER] = report["failure"]
        elif report["verdict"] == "incomplete":
            flaws[INCOMPLETE] = " ".join(report["limits"])
        elif report["equivalent"] != case["equivalent"]:
            flaws[FALSE_ALARM if case["equivalent"] else FALSE_EQUIVALENT] = found if first else report["summary"]
        elif not case["equivalent"] and first.get("node_b") not in case["first_wrong_in_b"]:
            flaws[WRONG_NODE] = found
        elif not case["equivalent"] and first["cause"] not in [case["cause"], *case["other_causes"]]:
            flaws[WRONG_CAUSE] = found
        if is_confirmed and case["equivalent"]:
            flaws[FALSE_CONFIRMED] = found
        elif is_confirmed and repaired.exists() and (flaw := flaw_of_repair(folder, case, report, repaired)):
            flaws[FALSE_CONFIRMED] = flaw
        result = dict(case, folder=str(folder), flaws=flaws, confirmed=is_confirmed, repaired=repaired.exists(),
                      seconds=time.monotonic() - start)
    for kind, detail in flaws.items():
        print(f"{folder}: {kind}: {detail}", flush=True)
    return result


def print_figures(results):
    """Returns whether the targets are met."""
    healthy = [result for result in results if result["equivalent"]]
    faulty = [result for result in results if not result["equivalent"]]
    confirmed = [result for result in results if result["confirmed"]]
    counts = Counter(kind for result in results for kind in result["flaws"])
    right = sum(result["flaws"].keys() <= {FALSE_CONFIRMED} for result in faulty)
    print(f"\n{len(results)} pairs of {len({result['architecture'] for result in results})} architectures")
    for title, count, total in [
        ('Faulty pairs called "equivalent"', counts[FALSE_EQUIVALENT], len(faulty)),
        ('Healthy pairs called "different"', counts[FALSE_ALARM], len(healthy)),
        ('Pairs with a false "confirmed"', counts[FALSE_CONFIRMED], len(confirmed)),
        ("Confirmed, with no repair to check", sum(not r["repaired"] and not r["equivalent"] for r in confirmed),
         len(confirmed)),
        ('Pairs called "incomplete"', counts[INCOMPLETE], len(results)),
        ("Pairs without an answer", counts[NO_ANSWER], len(results)),
        ("Faulty pairs with the right node", right + counts[WRONG_CAUSE], len(faulty)),
        ("Faulty pairs with the right node and cause", right, len(faulty)),
    ]:
        print(f"{title:44}{count:4} of {total:<4}{count / max(total, 1):7.1%}")
    return (not counts[FALSE_EQUIVALENT] + counts[FALSE_CONFIRMED] + counts[NO_ANSWER]
            and counts[FALSE_ALARM] < 0.01 * max(len(healthy), 1) and right >= 0.95 * len(faulty))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[3] / "build" / "axiscope")
    parser.add_argument("--only", default="", help="only the pairs whose name contains this")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--limit", type=int, default=120, help="the seconds that one pair may take")
    parser.add_argument("--json", type=Path, help="a file for each pair's result")
    args = parser.parse_args()
    pairs = sorted(file.parent for folder in args.folders for file in folder.rglob("case.json")
                   if args.only in file.parent.name)
    if not pairs:
        sys.exit("There are no pairs. Write them with torch_pairs.py and keras_pairs.py.")
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda pair: judge(pair, args.program, args.limit), pairs))
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))
    sys.exit(not print_figures(results))


if __name__ == "__main__":
    main()
