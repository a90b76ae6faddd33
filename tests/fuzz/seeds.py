"""Turns sample files into the fuzzer's first inputs. A model is cut into what each of its outputs needs, since a small
input is tried faster and has fewer places to change."""
import io
import json
import math
import re
import zipfile

SEPARATOR = b"\n--8<--\n"
LARGEST = 60_000


def needed(wanted, items, makes, reads):
    """Those of the items that the wanted names depend on."""
    maker = {name: index for index, item in enumerate(items) for name in makes(item)}
    kept, pending = set(), list(wanted)
    while pending:
        index = maker.get(pending.pop())
        if index is not None and index not in kept:
            kept.add(index)
            pending += reads(items[index])
    return [items[index] for index in sorted(kept)]


def varint(data, at):
    value = shift = 0
    while True:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
        if data[at - 1] < 128:
            return value, at


def fields(message):
    """Each field of a protobuf message, as its number, its payload and all its bytes."""
    at = 0
    while at < len(message):
        start = at
        tag, at = varint(message, at)
        if tag & 7 == 2:
            length, at = varint(message, at)
        else:
            length = {0: varint(message, at)[1] - at, 1: 8, 5: 4}[tag & 7]
        at += length
        yield tag >> 3, message[at - length:at], message[start:at]


def graph_def(path):
    everything = list(fields(path.read_bytes()))
    nodes = [field for field in everything if field[0] == 1]
    library = b"".join(field[2] for field in everything if field[0] != 1)
    names = {node: [text for number, text, _ in fields(node[1]) if number == 1] for node in nodes}
    reads = {node: [text.lstrip(b"^").split(b":")[0] for number, text, _ in fields(node[1]) if number == 3]
             for node in nodes}
    for end in sorted({name for node in nodes for name in names[node]}.difference(*reads.values())):
        part = b"".join(node[2] for node in needed([end], nodes, names.get, reads.get))
        yield part + (library if re.search(rb"Call|While|If|Case", part) else b"")


def saved_model(path):
    variables = [path.parent / "variables" / f"variables.{name}" for name in ("index", "data-00000-of-00001")]
    if all(file.exists() for file in variables):
        yield SEPARATOR.join(file.read_bytes() for file in [path, *variables])


def keras(path):
    if path.suffix == ".h5":
        found = re.search(rb'\{"class_name": "(Functional|Sequential|Model)".*', path.read_bytes(), re.S)
        if not found:
            return
        model = json.JSONDecoder().raw_decode(found[0].decode("latin-1"))[0]
    else:
        archive = zipfile.ZipFile(path)
        model = json.loads(archive.read("config.json"))
        if "model.weights.h5" in archive.namelist():
            yield json.dumps(model).encode() + SEPARATOR + archive.read("model.weights.h5")
    config = model["config"]
    layers = config["layers"] if "output_layers" in config else []

    def strings(value):
        return re.findall(r'"([^"]*)"', json.dumps(value))

    for end in layers:
        part = needed([end["name"]], layers, lambda layer: [layer["name"]], lambda x: strings(x["inbound_nodes"]))
        inputs = [[layer["name"], 0, 0] for layer in part if layer["class_name"] == "InputLayer"]
        cut = {**config, "layers": part, "input_layers": inputs, "output_layers": [[end["name"], 0, 0]]}
        if len(part) < 6:
            yield json.dumps({**model, "config": cut}, separators=(",", ":")).encode()
    yield json.dumps(model).encode()


def chainer(path):
    trace = json.loads(zipfile.ZipFile(path).read("axiscope_chainer.json"))
    for function in trace["functions"]:
        used = [number for number in dict.fromkeys(function["inputs"] + function["outputs"]) if number is not None]
        ends = {side: [used.index(number) for number in function[side] if number is not None]
                for side in ("inputs", "outputs")}
        variables = [trace["variables"][number] for number in used]
        yield json.dumps({**trace, "variables": variables, "functions": [{**function, **ends}],
                          "inputs": sorted({i for i in ends["inputs"] if "data" not in variables[i]}),
                          "outputs": [{"name": f"y{i}", "variable": i} for i in ends["outputs"]]}).encode()
    yield json.dumps(trace).encode()


def torch_parts(program):
    """A program for each node, whose inputs are what the node reads. It keeps the parameters among them."""
    graph, specs = program["graph_module"]["graph"], program["graph_module"]["signature"]["input_specs"]
    for node in graph["nodes"]:
        node = {**node, "metadata": {}}
        names = dict.fromkeys(re.findall(r'"(?:as_)?name": "(\w+)"', json.dumps([i["arg"] for i in node["inputs"]])))
        kept = [spec for spec in specs if spec.get("parameter", {}).get("arg", {}).get("name") in names]
        inputs = kept + [{"user_input": {"arg": {"as_tensor": {"name": name}}}}
                         for name in names if f'"{name}"' not in json.dumps(kept)]
        tables = {table: {name: value for name, value in graph[table].items() if f'"{name}"' in json.dumps(node)}
                  for table in graph if table.endswith("_values")}
        signature = {"input_specs": inputs, "output_specs": [{"user_output": {"arg": out}} for out in node["outputs"]]}
        yield {**program, "graph_module": {"graph": {"nodes": [node], **tables}, "signature": signature}}


def torch_program(path):
    archive = zipfile.ZipFile(path)
    texts = {name.split("/")[-1]: archive.read(name) for name in archive.namelist() if name.endswith(".json")}
    if "model_weights_config.json" not in texts:
        return
    program, weights = json.loads(texts["model.json"]), json.loads(texts["model_weights_config.json"])["config"]
    yield texts["model.json"] + SEPARATOR + texts["model_weights_config.json"]
    for part in {part["graph_module"]["graph"]["nodes"][0]["target"]: part for part in torch_parts(program)}.values():
        text = json.dumps(part)
        config = {name: weight for name, weight in weights.items() if f'"{name}"' in text}
        yield text.encode() + SEPARATOR + json.dumps({"config": config}).encode()


def torch_pickle(path):
    archive = zipfile.ZipFile(path)
    if "serialized_state_dict.pt" in archive.namelist():
        inner = zipfile.ZipFile(io.BytesIO(archive.read("serialized_state_dict.pt")))
        pickle = inner.read(next(name for name in inner.namelist() if name.endswith("data.pkl")))
        for part in torch_parts(json.loads(archive.read("serialized_exported_program.json"))):
            yield pickle + SEPARATOR + json.dumps(part).encode()


def nnef(path):
    text = path.read_text()
    yield text.encode()
    head, ends, body = re.match(r"(.*)graph[^{]*->\s*\(([^)]*)\)\s*\{(.*)\}", text, re.S).groups()
    lines = body.split(";")
    for end in re.findall(r"\w+", ends):
        part = needed([end], lines, lambda line: re.findall(r"\w+", line.split("=")[0]),
                      lambda line: re.findall(r"\w+", line))
        inputs = ", ".join(line.split("=")[0].strip() for line in part if "external" in line)
        cut = f"{head}graph g({inputs}) -> ({end})\n{{{';'.join(part)};\n}}\n"
        label = re.search(r"(\w+) = variable.*label = '([^']*)'", cut)
        if not label or not (path.parent / f"{label[2]}.dat").exists():
            yield cut.encode()
            continue
        quantization = f'"{label[1]}": linear_quantize(min = -1.0, max = 1.0, bits = 8);'
        yield SEPARATOR.join([cut.replace(f"'{label[2]}'", "'w'").encode(),
                              (path.parent / f"{label[2]}.dat").read_bytes(), quantization.encode()])


def cases(path):
    """The textual IR of the suites' case files, whose shorthands tests/data/rules/README.md explains."""
    def weights(match):
        count = math.prod(json.loads(match[2]))
        return f"const {match[1]}: f32{match[2]} = {[i % 3 for i in range(count)]}"

    for case in re.split(r"(?m)^== .*\n", path.read_text())[1:]:
        case = re.sub(r"(?m)^(~~|feed ).*\n", "", case)
        case = re.sub(r"number (\w+) = (\S+)", r"const \1: f32[] = [\2]", case)
        case = re.sub(r"list (\w+) = (\[.*?\])", lambda m: f"const {m[1]}: i64[{len(json.loads(m[2]))}] = {m[2]}", case)
        case = re.sub(r"weights (\w+): (\[.*?\])", weights, case)
        lines = case.splitlines()
        ends = re.findall(r"(?m)^output (\w+)", case)
        if len(ends) < 3 or "{" in case:
            yield ("axir 1\n" + case).encode()
            continue
        for end in ends:
            part = needed([end], lines, lambda line: re.findall(r"\w+", re.split("[=:]", line)[0]),
                          lambda line: re.findall(r"\w+", line.partition("=")[2]))
            yield "\n".join(["axir 1", *part, ""]).encode()


def workspace(path):
    content = json.loads(path.read_text())
    name = content["model"].get("path", "")
    model = path.parent / name.replace("sample:", "../samples/")
    if not name or model.stat().st_size < 5_000:
        content["model"].pop("sha256", None)
        yield json.dumps(content).encode() + SEPARATOR + (model.read_bytes() if name else b"")


def whole(path):
    yield path.read_bytes()


def small(path):
    if path.stat().st_size < 2_000:
        yield path.read_bytes()


SOURCES = {
    "axir": {"*.axir": whole, "rules/*.txt": cases, "backends/*.txt": cases},
    "onnx": {"*.onnx": whole},
    "tensorflow": {"tensorflow/*.pb": graph_def, "edits/*.pb": graph_def, "model.pb": graph_def,
                   "saved_model.pb": saved_model, "*.pbtxt": whole},
    "checkpoint": {"saved_model.pb": saved_model},
    "keras": {"*.keras": keras, "*.h5": keras, "keras/*.json": whole},
    "nnef": {"graph.nnef": nnef},
    "tflite": {"*.tflite": whole},
    "chainer": {"*.chainer": chainer},
    "torch": {"*.pt2": torch_program},
    "pickle": {"*.pt2": torch_pickle},
    "npy": {"*.npy": small, "*.npz": small},
    "workspace": {"*.axiscope": workspace},
}


def seeds(target, folders):
    return {seed for folder in folders for pattern, read in SOURCES[target].items() for path in folder.rglob(pattern)
            if path.stat().st_size < 1_000_000 for seed in read(path) if len(seed) <= LARGEST}
