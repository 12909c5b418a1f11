from setuptools import find_packages, setup

setup(
    # The presets live at the top of the repository, and inside the package once it is installed.
    packages=[*find_packages(include=["tf_introvnmt*"]), "tf_introvnmt.configs"],
    package_dir={"tf_introvnmt.configs": "configs"},
    package_data={
        "tf_introvnmt": ["py.typed"],
        "tf_introvnmt.configs": ["*.yaml"],
        "tf_introvnmt.report": ["*.html"],
        "tf_introvnmt.serving.preview": ["static/*"],
    },
)
