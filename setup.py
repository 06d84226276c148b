from glob import glob

from setuptools import find_packages, setup

NAME = "tokenhpe_ros"

# Nothing is required outright, as pip would replace a robot's own NumPy, OpenCV or ONNX Runtime.
CPU = [
    "numpy>=1.21",
    "scipy>=1.8",
    "opencv-python-headless>=4.5.4,<5",  # 5 has not been run
    "onnxruntime>=1.16",
    "pillow",
    "tqdm",
    "matplotlib>=3.5",
    "rosbags>=0.11",
    "pillow-heif",
    "pyyaml",
]
DEMO = [*CPU, "scikit-image"]
TORCH = ["torch>=2.2", "timm>=1.0.9", "safetensors"]
EXPORT = [*TORCH, "torch>=2.9", "onnx", "onnxscript"]
TRAINING = [*DEMO, *EXPORT, "pydantic>=2", "tensorboard", "moderngl"]
NODE_TESTS = [*DEMO, "pytest", "pytest-xdist", "hypothesis", "wheel"]

setup(
    name=NAME,
    version="0.1.0",
    description="Head pose and attention for ROS 2, with TokenHPE",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["interfaces.json"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{part}", glob(f"{part}/*.*")) for part in ("launch", "config", "models")),
    ],
    extras_require={
        "cpu": CPU,
        "demo": DEMO,
        "torch": TORCH,
        "export": EXPORT,
        "training": TRAINING,
        "test": NODE_TESTS,
        "dev": [
            *TRAINING,
            *NODE_TESTS,
            "ruff==0.17.8",
            "mypy==2.5.0",
            "import-linter",
            "colcon-core",
            "colcon-ros",
        ],
    },
    entry_points={
        "console_scripts": [
            f"tokenhpe = {NAME}.cli:main",
            f"head_pose_node = {NAME}.ros.head_pose_node:main",
            f"camera_node = {NAME}.camera:main",
            f"open_rviz = {NAME}.ros.rviz:main",
            f"people_node = {NAME}.ros.people_node:main",
            f"face_detector_node = {NAME}.ros.detector_node:main",
        ]
    },
)
