from setuptools import find_packages, setup

NAME = "so101_controllers"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    py_modules=[f"{NAME}_start"],
    entry_points={"console_scripts": [f"arm_controller = {NAME}_start:arm_controller"]},
)
