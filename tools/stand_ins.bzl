"""Stand-ins for the repositories that Bazel 7 would download for any Python target.

Nothing here is compiled, so they need hold only the names that Bazel's own files load.
"""

_FILES = {
    "BUILD": """
package(default_visibility = ["//visibility:public"])
filegroup(name = "coverage_report_generator")
filegroup(name = "lcov_merger")
""",
    "bzl_library.bzl": "bzl_library = lambda **_: None",
    "cc/BUILD": "",
    "cc/defs.bzl": """
cc_library, cc_toolchain = native.cc_library, native.cc_toolchain
cc_toolchain_suite = native.cc_toolchain_suite
""",
    "python/BUILD": "",
    "python/defs.bzl": """
load("@bazel_tools//tools/python:toolchain.bzl", pair = "py_runtime_pair")
py_binary, py_test, py_runtime_pair = native.py_binary, native.py_test, pair
""",
}

def _write_files(context):
    for path, content in _FILES.items():
        context.file(path, content)

stand_in = repository_rule(implementation = _write_files)
