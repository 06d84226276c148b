"""TokenHPE and the head detector, in torch and timm. Knows nothing of cameras or ROS."""

from tokenhpe_ros.model.checkpoint import Network, load_checkpoint, load_network, save_checkpoint
from tokenhpe_ros.model.detector import DetectorNetwork
from tokenhpe_ros.model.network import Output, TokenHPE

__all__ = [
    "DetectorNetwork",
    "Network",
    "Output",
    "TokenHPE",
    "load_checkpoint",
    "load_network",
    "save_checkpoint",
]
