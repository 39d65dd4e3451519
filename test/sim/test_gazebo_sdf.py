from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml

from qual_learner.core.aruco import marker_cells
from qual_learner.core.errors import InputError
from qual_learner.core.shipped import SHIPPED_WORLDS
from qual_learner.sim.gazebo_sdf import world_for_run
from qual_learner.storage.robot_file import load_robot

both_worlds = pytest.mark.parametrize("name", ["baby", "ball"])


def shipped(name):
    world = ElementTree.parse(SHIPPED_WORLDS / f"{name}.sdf").find("world")
    return load_robot(SHIPPED_WORLDS / f"{name}.yaml"), world


def numbers(element, query):
    return [float(word) for word in element.findtext(query).split()]


def for_run(name, seed=0, path=None, **options):
    path = path or SHIPPED_WORLDS / f"{name}.sdf"
    return world_for_run(path, shipped(name)[0], np.random.default_rng(seed), **options)


def own_world(folder, name, changed="", old="", new=""):
    for suffix in (".sdf", ".bridge.yaml"):
        text = (SHIPPED_WORLDS / f"{name}{suffix}").read_text("utf-8")
        (folder / f"mine{suffix}").write_text(
            text.replace(old, new) if suffix == changed else text, "utf-8"
        )
    return folder / "mine.sdf"


@both_worlds
def test_the_robot_file_describes_the_camera_in_the_sdf(name):
    robot, world = shipped(name)
    sensor = world.find(".//sensor")
    assert numbers(world, "model[@name='overview']/pose")[:3] == [0, 0, robot.camera.height]
    assert numbers(sensor, "camera/horizontal_fov") == [robot.camera.field_of_view]
    sides = numbers(sensor, "camera/image/width") + numbers(sensor, "camera/image/height")
    assert tuple(sides) == robot.camera.resolution
    assert numbers(sensor, "update_rate") == [1 / robot.step]


@pytest.mark.parametrize(("name", "built_in"), [("baby", "baby"), ("ball", "ball_arena")])
def test_only_the_world_changes(name, built_in):
    robot, original = shipped(name)[0], load_robot(built_in)
    for part in ("name", "step", "schema", "variables", "base", "guard", "world"):
        assert getattr(robot, part) == getattr(original, part)


def test_the_babys_joints_are_as_its_robot_file_says():
    robot, world = shipped("baby")
    tray = robot.world.tray
    for joint in "xy":
        axis = world.find(f".//joint[@name='{joint}']/axis")
        assert numbers(axis, "dynamics/friction") == [tray.coulomb_friction]
        assert numbers(axis, "dynamics/damping") == [tray.viscous_friction]
        assert numbers(axis, "limit/lower") + numbers(axis, "limit/upper") == [
            -tray.wall,
            tray.wall,
        ]
    assert numbers(world, ".//collision[@name='top']//size")[:2] == [2 * tray.edge] * 2


def test_the_texture_is_the_robots_marker():
    texture = cv2.imread(str(SHIPPED_WORLDS / "marker_0.png"), cv2.IMREAD_GRAYSCALE)
    cells = cv2.resize(texture, (8, 8), interpolation=cv2.INTER_AREA)[1:-1, 1:-1] > 127
    assert (cells == marker_cells(shipped("ball")[0].objects["robot"].marker)).all()


@both_worlds
def test_nothing_is_downloaded(name):
    world = ElementTree.fromstring(for_run(name))
    assert world.find(".//uri") is None
    assert all(Path(texture.text).is_file() for texture in world.iter("albedo_map"))


@both_worlds
def test_the_seed_decides_the_start(name):
    assert for_run(name, 1) == for_run(name, 1) != for_run(name, 2)


@both_worlds
def test_the_bridge_is_one_way_and_follows_the_namespace(name):
    for entry in yaml.safe_load((SHIPPED_WORLDS / f"{name}.bridge.yaml").read_bytes()):
        assert not entry["ros_topic_name"].startswith("/")
        assert entry["direction"] in ("GZ_TO_ROS", "ROS_TO_GZ")


def test_nothing_is_rendered_without_the_camera():
    assert "systems::Sensors" in for_run("baby")
    assert "systems::Sensors" not in for_run("baby", camera=False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('model name="block"', 'model name="brick"', "block"),
        ("<max_step_size>0.001", "<max_step_size>0.003", "max_step_size"),
        ("</world>", "", "line"),
    ],
)
def test_a_faulty_world_is_named_with_its_fault(tmp_path, old, new, message):
    path = own_world(tmp_path, "baby", ".sdf", old, new)
    with pytest.raises(InputError, match=f"mine.sdf.*{message}"):
        for_run("baby", path=path)


@pytest.mark.parametrize("declaration", ["", ' xmlns:gz="http://gazebosim.org/schema"'])
def test_gazebos_own_prefix_is_kept_as_typed(tmp_path, declaration):
    text = (SHIPPED_WORLDS / "baby.sdf").read_text("utf-8").replace("<sdf", f"<sdf{declaration}")
    path = own_world(tmp_path, "baby")
    path.write_text(text.replace("<physics ", '<physics gz:note="kept" '), "utf-8")
    assert 'gz:note="kept"' in for_run("baby", path=path)


@pytest.mark.parametrize(
    ("name", "changed", "old", "new", "message"),
    [
        ("baby", ".bridge.yaml", "motors/u_y", "motors/uy", "no entry .* for u_y "),
        ("ball", ".bridge.yaml", "ROS_TO_GZ", "GZ_TO_ROS", "no entry .* for L and R "),
        ("baby", ".bridge.yaml", "joint/x", "joint/z", "u_x .* no system listens.*joint/x"),
        ("ball", ".sdf", "<left_joint>", "<topic>go</topic><left_joint>", "L and R .*on: /go"),
        ("baby", ".bridge.yaml", "- ros_topic_name", "  ros_topic_name", "expected a list"),
        ("baby", ".bridge.yaml", "motors/u_y", "[", "line"),
    ],
)
def test_a_motor_that_leads_nowhere_is_named(tmp_path, name, changed, old, new, message):
    with pytest.raises(InputError, match=message):
        for_run(name, path=own_world(tmp_path, name, changed, old, new))


def test_an_unknown_system_may_listen_on_any_topic(tmp_path):
    path = own_world(tmp_path, "baby", ".sdf", "systems::ApplyJointForce", "systems::Mine")
    assert 'topic="/model/hand/joint/x/cmd_force"' in for_run("baby", path=path)
