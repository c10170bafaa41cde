from setuptools import find_packages, setup

NAME = "so101_description"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=["so101_*"]),
    package_data={"": ["*.urdf", "*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/urdf", [f"{NAME}/so101.urdf"]),
    ],
    extras_require={"test": ["pytest"]},
)
