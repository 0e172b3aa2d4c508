#!/usr/bin/python3
"""A stand-in for Vitis's compiler, for the command lines of an exported build.sh.

It compiles a kernel with g++, under the rules of HLS. It links the kernels as a shared library,
and writes an xclbin without a bitstream, which names that library for the XRT fixture.
"""

import argparse
import graphlib
import json
import os
import re
import struct
import subprocess
import sys
import uuid
from pathlib import Path

MATH = r"(exp|log|sqrt|fmin|fmax|sinh?|cos|sincos|tanh)f?"
MAY_NEED = MATH + r"|mem(set|cpy)|stream_[a-z]+|_GLOBAL_OFFSET_TABLE_"
SCALAR, BUFFER, STREAM = 0, 1, 4
METADATA, MEMORIES, CONNECTIONS, UNITS = 2, 6, 7, 8
DDR4, STREAMING_CONNECTION = 1, 9


def check_rules(kernel, output):
    symbols = subprocess.check_output(["nm", "--demangle", output], text=True)
    for line in symbols.splitlines():
        is_foreign = " U " in line and not re.fullmatch(MAY_NEED, line.split(" U ")[1])
        if is_foreign or re.search("vtable|typeinfo", line):
            sys.exit(f"{kernel} uses the heap, exceptions or virtual calls: {line}")
    graph = Path(output).with_suffix(".ci").read_text()
    calls = graphlib.TopologicalSorter()
    for caller, called in re.findall(r'sourcename: "(.*?)" targetname: "(.*?)"', graph):
        if called == "__indirect_call":
            sys.exit(f"{kernel} calls through a pointer, in {caller}")
        calls.add(caller, called)
    try:
        calls.prepare()
    except graphlib.CycleError as error:
        sys.exit(f"{kernel} is recursive: {error.args[1]}")


def compile_kernel(options):
    [source] = options.files
    text = Path(source).read_text()
    flags = "-std=c++14 -O1 -fPIC -fno-exceptions -fno-rtti -fno-stack-protector -ffp-contract=off"
    flags += " -D__SYNTHESIS__ -fno-optimize-sibling-calls -fcallgraph-info -c"
    if '"user/' not in text:  # a user's info() has designated initializers
        flags += " -pedantic-errors"
    includes = ["-I", options.include, "-I", Path(__file__).resolve().parent / "include"]
    subprocess.run(["g++", *flags.split(), *includes, source, "-o", options.output], check=True)
    check_rules(options.kernel, options.output)

    parameters = re.search(rf'extern "C" void {options.kernel}\((.*?)\) {{', text, re.S)[1]
    kinds = {name: BUFFER for name in re.findall(r"INTERFACE m_axi port=(\w+)", text)}
    kinds |= {name: STREAM for name in re.findall(r"INTERFACE axis port=(\w+)", text)}
    names = [parameter.split()[-1] for parameter in parameters.split(",\n")]
    arguments = [(name, kinds.get(name, SCALAR)) for name in names]
    Path(f"{options.kernel}.json").write_text(json.dumps(arguments))


def read_connectivity(path):
    """Gives the kernels, each memory's type, and the memory of each argument."""
    kernels, memories, wires = [], {}, {}
    for key, value in re.findall(r"^(\w+)=(.*)$", Path(path).read_text(), re.M):
        first, second = value.split(":", 1)
        if key == "nk":
            kernels.append(first)
        elif key == "sp":
            wires[first] = second
            memories[second] = DDR4
        else:
            wires[first] = wires[second.split(":")[0]] = f"dc_{len(memories)}"
            memories[wires[first]] = STREAMING_CONNECTION
    return kernels, memories, wires


def pack(sections):
    header_bytes, entry_bytes = 456, 40
    entries, contents = b"", b""
    for kind, content in sections.items():
        offset = header_bytes + entry_bytes * len(sections) + len(contents)
        entries += struct.pack("<I16s4xQQ", kind, b"", offset, len(content))
        contents += content + bytes(-len(content) % 8)
    length = header_bytes + len(entries) + len(contents)
    start = struct.pack("<8si28x256xQ", b"xclbin2", -1, 1)
    header = struct.pack("<Q16xHBB4x16x64s", length, 0, 2, 0, b"stand-in")
    end = struct.pack("<16s16xI4x", uuid.uuid4().bytes, len(sections))
    return start + header + end + entries + contents


def link(options):
    library = Path("kernels.so").resolve()
    fixture = Path(os.environ["XILINX_XRT"]) / "lib/libxrt_fixture.so.2"
    subprocess.run(["g++", "-shared", *options.files, fixture, "-o", library], check=True)
    kernels, memories, wires = read_connectivity(options.config)
    kibibytes = int(os.environ.get("BANK_KIBIBYTES", 1 << 20))
    banks = [
        struct.pack("<BB6xQQ16s", kind, 1, kibibytes, (row + 1) << 32, tag.encode())
        for row, (tag, kind) in enumerate(memories.items())
    ]
    units, connections, xml = [], [], ""
    for unit, kernel in enumerate(kernels):
        name = f"{kernel}:{kernel}_1".encode()
        units.append(struct.pack("<IIQ64s", 1, 1 << 8, 0x1800000 + 0x10000 * unit, name))
        xml += f"<kernel name='{kernel}'>"
        offset = 0x10
        for index, (name, kind) in enumerate(json.loads(Path(f"{kernel}.json").read_text())):
            size = 0 if kind == STREAM else 8
            xml += f"<arg id='{index}' name='{name}' addressQualifier='{kind}'"
            xml += f" offset='{offset if size else 0}' size='{size}' hostSize='{size}'/>"
            offset += size + 4 if size else 0
            if kind != SCALAR:
                row = list(memories).index(wires[f"{kernel}_1.{name}"])
                connections.append(struct.pack("<iii", index, unit, row))
        xml += "</kernel>"
    project = f"<project name='{library}'><platform><device><core>{xml}"
    sections = {
        METADATA: f"{project}</core></device></platform></project>".encode(),
        MEMORIES: struct.pack("<i4x", len(banks)) + b"".join(banks),
        CONNECTIONS: struct.pack("<i", len(connections)) + b"".join(connections),
        UNITS: struct.pack("<i4x", len(units)) + b"".join(units),
    }
    Path(options.output).write_bytes(pack(sections))


parser = argparse.ArgumentParser()
for flag in ("--compile", "--link"):
    parser.add_argument(flag, action="store_true")
for option in ("--target", "--platform", "--kernel", "--hls.clock", "--config", "--output"):
    parser.add_argument(option)
parser.add_argument("-I", dest="include")
parser.add_argument("files", nargs="+")
given = parser.parse_args()
compile_kernel(given) if given.compile else link(given)
