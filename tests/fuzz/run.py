"""Runs the fuzzer on each target, and says what it found. "./dev fuzz" builds the fuzzer and calls this."""
import argparse
import collections
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import LARGEST, SOURCES, seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-address"
# The sources whose strings make a target's dictionary, where that is not the folder of its format.
WORDS = {"axir": ["ops", "composites", "ir", "formats/axir"], "checkpoint": ["formats/tensorflow"],
         "npy": ["formats/arrays"], "pickle": ["formats/torch/read"],
         "workspace": ["workspace", "edits", "passes", "ir"]}
LIMITS = ["-timeout=20", "-malloc_limit_mb=1500", "-rss_limit_mb=3000"]
FASTER_ASAN = "malloc_context_size=0:quarantine_size_mb=32:allocator_release_to_os_interval_ms=-1"


def prepare(target, samples):
    folder = BUILD / "fuzz" / target
    for name in ("inputs", "findings"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for seed in seeds(target, [ROOT / "tests/data", ROOT / "tests/support", ROOT / "resources", *samples]):
        (folder / "inputs" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    names = WORDS.get(target, [f"formats/{target}"])
    sources = [path for name in names for path in (ROOT / "core" / name).rglob("*.*")]
    words = {word for path in sources for word in re.findall(r'"([\w.-]{1,40})"', path.read_text())}
    (folder / "words").write_text("\n".join(sorted(words)))
    return folder


def run_fuzzer(target, *arguments):
    """Its exit status, its output, and its seconds on the processor."""
    # Models are written and saved thousands of times, so a folder in memory is much faster.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as scratch:
        settings = {"FUZZ_TARGET": target, "FUZZ_FOLDER": f"{scratch}/model", "OPENBLAS_NUM_THREADS": "1",
                    "AXISCOPE_MEMORY_MB": "300",
                    "FUZZ_WORDS": str(BUILD / "fuzz" / target / "words"), "UBSAN_OPTIONS": "print_stacktrace=1",
                    "ASAN_OPTIONS": FASTER_ASAN}
        with subprocess.Popen([BUILD / "tests/fuzzer", *LIMITS, *arguments], env=os.environ | settings, cwd=scratch,
                              stderr=subprocess.PIPE, text=True, errors="replace") as fuzzer:
            output = fuzzer.stderr.read()
            _, status, usage = os.wait4(fuzzer.pid, 0)
        return status, output, usage.ru_utime + usage.ru_stime


def fault_in(report):
    """The kind of a fault and the innermost of our functions, by which equal findings are told."""
    kinds = r"what\(\): .*|runtime error: .*|Assertion .*|ERROR: \w+: [\w -]+?(?= on| after| \(|$)"
    kind = [*re.findall(kinds, report, re.M), "unknown"][0]
    place = [*re.findall(r"\bcore/\S+\.cpp:\d+", report), "?"][0]
    return f"{re.sub(r'-?[0-9][0-9a-fx.e+]*', 'N', kind)[:150]} at {place}"


def report_findings(target, folder):
    """Tries each finding again, and removes those that are mended."""
    faults = collections.defaultdict(list)
    for path in sorted((folder / "findings").glob("*-*[!t]"), key=lambda path: path.stat().st_size):
        status, output, _ = run_fuzzer(target, path)
        if status == 0:
            path.unlink()
            continue
        faults[fault_in(output)].append(path)
        path.with_suffix(".txt").write_text(output)
    for fault, paths in faults.items():
        print(f"{target}: {len(paths)} × {fault}\n    {paths[0].relative_to(ROOT)}", flush=True)
    return len(faults)


def fuzz(target, options):
    folder = prepare(target, options.samples)
    spent = tried = covered = 0
    # The fuzzer stops at each finding. It counts time by the clock, which on a busy computer is too little.
    while spent < options.seconds:
        _, output, seconds = run_fuzzer(
            target, folder / "inputs", f"-max_total_time={options.seconds - int(spent) + 30}", "-print_funcs=0",
            f"-max_len={LARGEST}", f"-artifact_prefix={folder}/findings/", "-entropic_scale_per_exec_time=1",
            "-reload=0", "-len_control=0", "-use_counters=0")
        (folder / "log").write_text(output)
        for finding in (folder / "findings").iterdir():
            (folder / "inputs" / finding.name.split("-")[-1]).unlink(missing_ok=True)
        count, edges = [(0, 0), *re.findall(r"(?m)^#(\d+)\s.*cov: (\d+)", output)][-1]
        spent, tried, covered = spent + seconds, tried + int(count), max(covered, int(edges))
    if tried:
        print(f"{target}: {tried:,} inputs in {spent:.0f} s, {covered:,} edges", flush=True)
    return report_findings(target, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SOURCES), help=f"some of: {', '.join(SOURCES)}")
    parser.add_argument("--seconds", type=int, default=600,
                        help="on the processor, for each target; 0 only tries the findings again")
    parser.add_argument("--samples", type=Path, action="append", default=[], help="a folder of further models")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        return 1 if sum(pool.map(lambda target: fuzz(target, options), options.targets)) else 0


if __name__ == "__main__":
    sys.exit(main())
