# Third-party packages come from the Python environment that Bazel runs in (`make install`).

py_library(
    name = "library",
    srcs = glob(["tf_introvnmt/**/*.py"]),
    data = glob(["configs/*.yaml"]),
    imports = ["."],
    visibility = ["//visibility:public"],
)

py_binary(
    name = "introvnmt",
    srcs = ["tf_introvnmt/__main__.py"],
    main = "tf_introvnmt/__main__.py",
    deps = [":library"],
)
