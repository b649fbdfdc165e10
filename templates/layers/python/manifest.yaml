template_id: python
version: "1.0.0"
display_name: Python
description: First rules for the code and the tests of a Python project.

detect_signals:
  required:
    - {type: file_exists, path: pyproject.toml}
  boosters:
    - {type: dir_exists, path: src, weight: 26}
    - {type: dir_exists, path: tests, weight: 26}
  confidence_thresholds: {high: 50, medium: 10}

placeholders:
  code: {detect_strategy: first_match, candidates: [src]}
  tests: {detect_strategy: first_match, candidates: [tests, test], ambiguity_policy: first}

seed_documents:
  - {doc_id: python-code, title: Writing Python here, kind: guideline, file: code.md}
  - {doc_id: python-tests, title: Testing Python here, kind: guideline, file: tests.md}

seed_layer_rules:
  - {layer_name: code, path_pattern: "{{code}}/**"}
  - {layer_name: tests, path_pattern: "{{tests}}/**"}

seed_edges:
  - {source_type: path, source_value: "**/*.py", target_doc_id: python-code}
  - source_type: layer
    source_value: tests
    target_doc_id: python-tests
    when: {placeholder: tests, operator: is_not_null}
  - {source_type: command, source_value: review, target_doc_id: python-tests}
