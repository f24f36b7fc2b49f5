"""Leave-one-subject-out on CAD-120, with the four folds' predictions pooled.

    python scripts/cad120.py DATA RUNS [--validation] [options of `train`]

Choose recipes with --validation, which prints nothing about the test subjects.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

SUBJECTS = ("Subject1", "Subject3", "Subject4", "Subject5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--validation", action="store_true")
    args, options = parser.parse_known_args()

    pooled: Counter[tuple[str, str]] = Counter()
    seconds = []
    for subject in SUBJECTS:
        run = args.runs / subject
        command = ["train", args.data, "--out", run, "--test-group", subject, *options]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        report = json.loads((run / "report.json").read_text())
        scores = report["validation" if args.validation else "test"]
        names = [entry["name"] for entry in scores["classes"]]
        for truth, row in zip(names, scores["confusion"], strict=True):
            pooled.update({(truth, predicted): count for predicted, count in zip(names, row, strict=True)})
        seconds.append(round(report["seconds"]))

    classes = sorted({truth for truth, _ in pooled})
    f1 = {name: 200 * pooled[name, name] / sum(n * pair.count(name) for pair, n in pooled.items()) for name in classes}
    accuracy = 100 * sum(pooled[name, name] for name in classes) / pooled.total()
    print(
        f"accuracy {accuracy:.1f}, macro-F1 {sum(f1.values()) / len(f1):.1f}, {pooled.total()} clips, seconds {seconds}"
    )
    print(", ".join(f"{name} {score:.0f}" for name, score in f1.items()))


if __name__ == "__main__":
    main()
