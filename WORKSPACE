workspace(name = "introvnmt")

load("//:tools/stand_ins.bzl", "stand_in")

[
    stand_in(name = name)
    for name in ["bazel_skylib", "remote_coverage_tools", "rules_cc", "rules_python"]
]
