#!/usr/bin/env bats
# Each program of tests/unit is a test.
load common

@test "the C unit tests pass" {
    for source in "$ROOT"/tests/unit/test_*.c; do
        "$BUILD/tests/$(basename "$source" .c)"
    done
}
