"""Answers, for each case on standard input, what Python's own shlex and argparse make of a line."""
import argparse
import json
import shlex
import sys


class Refused(Exception):
    pass


class Parser(argparse.ArgumentParser):
    def error(self, message):
        raise Refused(message)


def split(line):
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return None


def parser_for(options, nargs):
    parser = Parser(add_help=False)
    for each in nargs:
        parser.add_argument("words", nargs=each)
    for name, option in options.items():
        shape = {"action": "store_const", "const": ""}
        if option["kind"] != "flag":
            shape = {"type": int if option["type"] == "int" else str, "choices": option.get("choices")}
        if option["kind"] == "optionalValue":
            shape.update(nargs="?", const="")
        parser.add_argument(name, *option.get("aliases", []), dest=name, required=option.get("required"), **shape)
    return parser


def parse(parser, words):
    try:
        found = vars(parser.parse_args(words))
    except Refused:
        return None
    return {name: str(value) for name, value in found.items() if name != "words" and value is not None}


request = json.load(sys.stdin)
if "lines" in request:
    json.dump([split(line) for line in request["lines"]], sys.stdout)
else:
    parser = parser_for(request["options"], request["nargs"])
    json.dump([parse(parser, words) for words in request["cases"]], sys.stdout)
