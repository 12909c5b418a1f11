# Third-party packages come from the python3 on PATH. `make bazel-test` puts .venv's there.

package(default_visibility = ["//visibility:public"])

py_library(
    name = "library",
    srcs = glob(["tf_introvnmt/**/*.py"]),
    data = glob([
        "configs/*.yaml",
        "tf_introvnmt/py.typed",
        "tf_introvnmt/report/*.html",
        "tf_introvnmt/serving/preview/static/*",
    ]),
    imports = ["."],
)

py_binary(
    name = "introvnmt",
    srcs = ["tf_introvnmt/__main__.py"],
    legacy_create_init = False,
    main = "tf_introvnmt/__main__.py",
    deps = [":library"],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob(
        [
            "tests/**/*.py",
            "tools/**/*.py",
        ],
        exclude = ["tests/**/test_*.py"],
    ),
    # The tests run the manual's examples, and check that the files it names exist.
    data = glob(
        [
            "docs/*",
            "tests/stored/*",
            "tools/**/*",
        ],
        exclude = [
            "tools/**/*.py",
            "tools/**/*.pyc",
        ],
    ) + [
        ".ci/run",
        "BUILD",
        "CHANGELOG.md",
        "LICENSE",
        "Makefile",
        "README.md",
        "constraints.txt",
        "pyproject.toml",
        "setup.py",
    ],
    deps = [":library"],
)

# One target, since every process takes seconds to import TensorFlow. These are the quick tests;
# --test_arg=-m --test_arg=slow runs the others.
py_test(
    name = "pytest",
    size = "enormous",
    srcs = glob(["tests/**/test_*.py"]) + ["tests/__main__.py"],
    args = ["-m 'not slow'"],
    legacy_create_init = False,
    main = "tests/__main__.py",
    deps = [":test_support"],
)
