"""OpenContext's published fixtures, examples and schemas, held against agent-ctx.

They are another project's files, so they are not kept here: AGENT_CTX_OPENCONTEXT names their
folder. AGENT_CTX_BINARY names the program.
"""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

BINARY = Path(os.environ["AGENT_CTX_BINARY"]).resolve()
PUBLISHED = Path(os.environ["AGENT_CTX_OPENCONTEXT"]).resolve()
FIXTURES = PUBLISHED / "fixtures"
SUITE = json.loads((FIXTURES / "conformance.json").read_bytes())
OUR_EXAMPLES = Path(__file__).resolve().parents[2] / "fixtures/opencontext"
# The day on which nothing in the published examples is stale.
DAY = "2026-08-09"


def context(*arguments: str | Path) -> tuple[int, Any]:
    """The exit code of a `context` command, and the JSON that it prints."""
    command = [BINARY, "context", "--format", "json", "--offline", *arguments]
    done = subprocess.run(command, capture_output=True)
    return done.returncode, json.loads(done.stdout or "null")


def validator(schema: Any) -> Draft202012Validator:
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def schema_of(kind: str) -> Any:
    return json.loads((PUBLISHED / f"schemas/logicsrc-opencontext-{kind}.schema.json").read_bytes())


@cache
def published(kind: str) -> Draft202012Validator:
    return validator(schema_of(kind))


@cache
def generated(kind: str) -> Draft202012Validator:
    return validator(context("schema", kind)[1])


def documents(group: str) -> Iterator[tuple[str, Path]]:
    for case in SUITE[group]:
        yield case["kind"].removeprefix("opencontext-"), FIXTURES / case["fixture"]


def altered(value: Any) -> Iterator[Any]:
    """`value` with one part replaced, removed, repeated or added, in turn for every part."""
    yield None
    if isinstance(value, dict):
        yield {**value, "Unknown": 1}
        for key, part in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from ({**value, key: change} for change in altered(part))
    elif isinstance(value, list):
        yield from ([], value + value)
        yield from ([change, *value[1:]] for first in value[:1] for change in altered(first))
    elif isinstance(value, str):
        yield from ("", "Two words", DAY, 1)
    else:
        yield from (-1, 0, 1.5, 2.0, 101, "1")


def flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if name == "includeHistorical":
            yield from ["--include-historical"] * value
        else:
            yield from (f"--{name}", value)


def part_at(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value[int(step) if isinstance(value, list) else step]
    return value


class Conformance(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def conforms(self, kind: str, document: Any) -> None:
        self.assertEqual([error.message for error in published(kind).iter_errors(document)], [])

    def test_the_validator_asserts_formats(self) -> None:
        for field in ({"updated": DAY}, {"review": {"last_review": "today"}}):
            self.assertFalse(published("object").is_valid({"id": "a", "type": "note", **field}))

    def test_valid_documents_pass_and_invalid_ones_fail(self) -> None:
        for group, expected in (("valid", 0), ("invalid", 1)):
            for kind, path in documents(group):
                with self.subTest(path.name):
                    code, report = context("validate", "--kind", kind, path)
                    self.assertEqual(code, expected, report)
                    self.conforms("diagnostic", report)
                    is_valid = generated(kind).is_valid(json.loads(path.read_bytes()))
                    self.assertEqual(is_valid, group == "valid")

    def test_altered_documents_are_judged_as_the_published_schemas_judge_them(self) -> None:
        file = self.scratch / "altered.json"
        for kind, path in documents("valid"):
            for document in altered(json.loads(path.read_bytes())):
                with self.subTest(document=document):
                    file.write_text(json.dumps(document))
                    is_valid = published(kind).is_valid(document)
                    code, report = context("validate", "--kind", kind, file)
                    self.assertEqual(code, 0 if is_valid else 1, report)
                    self.assertEqual(generated(kind).is_valid(document), is_valid)

    def test_scenarios(self) -> None:
        for case in SUITE["resolution"]:
            with self.subTest(case["scenario"]):
                root = FIXTURES / case["scenario"]
                expected = json.loads((FIXTURES / case["expected"]).read_bytes())
                for pair in [expected] * ("resolve" in expected) + expected.get("also", []):
                    command = "-C", root, "resolve", "--explain", *flags(pair["resolve"])
                    code, bundle = context(*command)
                    self.assertEqual((code, bundle["digest"]), (0, context(*command)[1]["digest"]))
                    self.conforms("bundle", bundle)
                    self.meets(bundle, pair["expect"])

                code, report = context("-C", root, "validate")
                self.conforms("diagnostic", report)
                wanted = expected.get("validate", {})
                codes = {finding["code"] for finding in report["findings"]}
                self.assertLessEqual(set(wanted.get("expectDiagnostics", [])), codes)
                if wanted.get("expectFailure"):
                    self.assertEqual(code, 1)

    def meets(self, bundle: Any, expect: dict[str, Any]) -> None:
        objects = {entry["id"]: entry for entry in bundle["objects"]}
        fields = {"includedVersions": "version", "lifecycle": "lifecycle", "redacted": "redacted"}
        for key, wanted in expect.items():
            match key:
                case "included":
                    self.assertCountEqual([entry["id"] for entry in bundle["objects"]], wanted)
                case "objectCount":
                    self.assertEqual(len(bundle["objects"]), wanted)
                case "excluded":
                    pairs = {(entry["id"], entry["reason"]) for entry in bundle["excluded"]}
                    self.assertLessEqual({(one["id"], one["reason"]) for one in wanted}, pairs)
                case "warnings":
                    self.assertLessEqual(set(wanted), {one["code"] for one in bundle["warnings"]})
                case "contentAbsent":
                    for name, keys in wanted.items():
                        self.assertFalse(set(keys) & set(objects[name]["content"]))
                case "contentEquals":
                    for name, parts in wanted.items():
                        found = {path: part_at(objects[name]["content"], path) for path in parts}
                        self.assertEqual(found, parts)
                case _:
                    self.assertEqual({name: objects[name][fields[key]] for name in wanted}, wanted)

    def test_examples_are_healthy_and_their_output_conforms(self) -> None:
        self.assertEqual(context("init", self.scratch / "new")[0], 0)
        theirs = sorted((PUBLISHED / "examples").iterdir())
        for root in [*theirs, *sorted(OUR_EXAMPLES.iterdir()), self.scratch / "new"]:
            with self.subTest(root.name):
                for command in ("validate", "doctor"):
                    code, report = context("-C", root, "--at", DAY, command, "--strict")
                    self.assertEqual((code, report["findings"]), (0, []))
                    self.conforms("diagnostic", report)
                self.assertEqual(report["score"], 100)
                for more in ([], ["--explain", "--include-historical", "--task", "a refund"]):
                    command_line = ["-C", str(root), "--at", DAY, "resolve", *more]
                    bundle = context(*command_line)[1]
                    self.conforms("bundle", bundle)
                    self.assertEqual(bundle["digest"], context(*command_line)[1]["digest"])

    def test_a_superseded_decision_of_the_example_is_history(self) -> None:
        def has_it(*more: str) -> bool:
            root = PUBLISHED / "examples/engineering-team"
            bundle = context("-C", root, "--at", DAY, "resolve", "--role", "engineering", *more)[1]
            return any(one["id"] == "decisions.2026-02-01-postgres" for one in bundle["objects"])

        self.assertEqual((has_it(), has_it("--include-historical")), (False, True))

    def test_the_output_and_the_audit_events_of_a_place_conform(self) -> None:
        switches = "context_reads: true, context_writes: true, decisions: true, conflicts: true"
        files = {
            "manifest.yaml": "",
            "opencontext.yaml": f"audit: {{{switches}, sink: ./audit.ndjson}}\n"
            "roles: {reader: {include: ['*']}}",
            "a.md": "---\nconflicts_with: [b]\nupdated: 2020-01-01T00:00:00Z\nttl: 1d\n---\nA.",
            "b.md": "---\ntrust: untrusted\npaths: [src/**]\n---\nB.",
            "c.md": "---\nclassification: restricted\n---\nC.",
        }
        layer = self.scratch / ".agent"
        layer.mkdir()
        for name, text in files.items():
            (layer / name).write_text(text)

        def run(line: str) -> Any:
            return context("-C", self.scratch, *line.split())[1]

        self.conforms("bundle", run("resolve --role reader --explain --task a"))
        self.conforms("bundle", run("bundle"))
        self.conforms("diagnostic", run("doctor"))
        for line in ("get a", "get c --role reader", "search b", "conflicts"):
            run(line)
        run("add d --type decision --title D --content D")
        run("supersede d --content E")
        events = [json.loads(line) for line in (layer / "audit.ndjson").read_text().splitlines()]
        for event in events:
            self.conforms("audit-event", event)
        kinds = schema_of("audit-event")["properties"]["event"]
        self.assertEqual({event["event"] for event in events}, set(kinds["enum"]))
