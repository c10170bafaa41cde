from pathlib import Path

from setuptools import find_packages, setup

NAME = "so101_bringup"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/arm.launch.py"]),
        (f"share/{NAME}/config", [str(path) for path in Path(NAME, "config").iterdir()]),
    ],
    extras_require={"test": ["pytest"]},
    py_modules=[f"{NAME}_start"],
    entry_points={
        "console_scripts": [
            f"recorder = {NAME}_start:recorder",
            f"viewer = {NAME}_start:viewer",
            f"so101 = {NAME}.cli:main",
        ]
    },
)
