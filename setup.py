"""`pip install .` gives all that needs no ROS. CMakeLists.txt builds the ROS package."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

HERE = Path(__file__).parent
MANIFEST = ElementTree.parse(HERE / "package.xml").getroot()
DATA = {"qual_learner.config": "config", "qual_learner.sim_worlds": "sim_worlds"}

setup(
    name="qual_learner",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=[*find_packages(include=["qual_learner*"]), "qual_learner.report.templates", *DATA],
    package_dir=DATA,
    package_data={name: ["*"] for name in ("qual_learner.report.templates", *DATA)},
    install_requires=(HERE / "requirements" / "run.txt").read_text().splitlines(),
    extras_require={"bags": ["rosbags>=0.11"], "gym": ["gymnasium>=1.0"]},
    entry_points={"console_scripts": ["qual_learner = qual_learner.cli.main:main"]},
)
