"""Writes tests/data/generation/tokens.txt: a prompt, and the 20 tokens that onnxruntime generates greedily after it."""
from pathlib import Path

import numpy as np
import onnxruntime

folder = Path(__file__).parent.parent / "data/generation"
session = onnxruntime.InferenceSession(folder / "llama.onnx")
prompt, tokens, least_lead = [5, 17, 99, 42, 8], [], np.inf
caches = [each.name for each in session.get_inputs()[3:]]
past = [np.zeros((1, 2, 0, 8), np.float32) for _ in caches]
while len(tokens) < 20:
    new, seen = tokens[-1:] or prompt, past[0].shape[2]
    logits, *past = session.run(None, {"input_ids": [new], "attention_mask": np.ones((1, seen + len(new)), np.int64),
                                       "position_ids": [list(range(seen, seen + len(new)))], **dict(zip(caches, past))})
    tokens.append(int(logits[0, -1].argmax()))
    least_lead = min(least_lead, np.diff(np.sort(logits[0, -1])[-2:])[0])
assert least_lead > 1e-3, "Rounding could change a token."
(folder / "tokens.txt").write_text("".join(",".join(map(str, line)) + "\n" for line in (prompt, tokens)))
