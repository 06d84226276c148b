"""TokenHPE in torch and timm. Knows nothing of cameras or ROS."""

from tokenhpe_ros.model.checkpoint import load_checkpoint, save_checkpoint
from tokenhpe_ros.model.network import Output, TokenHPE

__all__ = ["Output", "TokenHPE", "load_checkpoint", "save_checkpoint"]
