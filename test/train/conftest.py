import importlib.util

import cv2
import pytest

from tokenhpe_ros.offline.scene import Placement, compose

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """A folder of the two portraits at several rolls, with its labels.csv."""
    folder, rows = tmp_path_factory.mktemp("faces"), ["image,person,x0,y0,x1,y1,yaw,pitch,roll"]
    for index, roll_deg in enumerate(range(-40, 40, 5)):
        person = Placement(index % 2, 80, 80, 70, roll_deg)
        cv2.imwrite(str(folder / f"{index}.jpg"), compose([person], 160, 160))
        cells = f"{index}.jpg", index // 2, *person.box, 0, 0, roll_deg
        rows.append(",".join(map(str, cells)))
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder
