#!/usr/bin/python3
"""check_schema.py SCHEMA FILE...: prints each YAML file that the schema refuses, and why."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml


def main() -> int:
    schema = json.loads(Path(sys.argv[1]).read_bytes())
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    status = 0
    for name in sys.argv[2:]:
        document = yaml.safe_load(Path(name).read_bytes())
        problem = next(validator.iter_errors(document), None)
        if problem is not None:
            print(f"{name}: {problem.message}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
