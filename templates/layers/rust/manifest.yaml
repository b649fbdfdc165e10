template_id: rust
version: "1.0.0"
display_name: Rust
description: First rules for the code and the tests of a Rust project.

detect_signals:
  required:
    - {type: file_exists, path: Cargo.toml}
  boosters:
    - {type: dir_exists, path: src, weight: 30}
    - {type: dir_exists, path: crates, weight: 30}
    - {type: file_exists, path: Cargo.lock, weight: 25}
  confidence_thresholds: {high: 50, medium: 10}

placeholders:
  code: {detect_strategy: first_match, candidates: [src, crates], ambiguity_policy: first}
  tests: {detect_strategy: first_match, candidates: [tests]}

seed_documents:
  - {doc_id: rust-code, title: Writing Rust here, kind: guideline, file: code.md}
  - {doc_id: rust-tests, title: Testing Rust here, kind: guideline, file: tests.md}

seed_layer_rules:
  - {layer_name: code, path_pattern: "{{code}}/**"}
  - {layer_name: tests, path_pattern: "{{tests}}/**"}

seed_edges:
  - {source_type: path, source_value: "**/*.rs", target_doc_id: rust-code}
  - source_type: layer
    source_value: tests
    target_doc_id: rust-tests
    when: {placeholder: tests, operator: is_not_null}
  - {source_type: command, source_value: review, target_doc_id: rust-tests}
