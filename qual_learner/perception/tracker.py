"""From a picture to a scene."""

import cv2

from qual_learner.core.camera import LARGEST_SIDE, Camera, Image, Lens, TrackedObject
from qual_learner.core.errors import InputError
from qual_learner.core.projection import plane_at
from qual_learner.core.robot import Robot
from qual_learner.core.steps import Scene
from qual_learner.perception.blobs import ColourFinder
from qual_learner.perception.follower import Finder, Follower
from qual_learner.perception.markers import MarkerFinder
from qual_learner.perception.pixels import Sighting


class Tracker:
    """Follows each of a robot's objects that has a colour or a marker.

    Poses are in metres. Without a calibration they are in pixels, with y negated so that it is up.

    Attributes:
        lens: The distortion to undo, unless the camera has a `calibration`. It may be set anew.
        sightings: Where the latest picture showed each object.
    """

    def __init__(self, robot: Robot, lens: Lens | None = None) -> None:
        self.camera = robot.camera or Camera()
        self.objects = {
            name: thing
            for name, thing in robot.objects.items()
            if thing.colour or thing.marker is not None
        }
        if not self.objects:
            raise InputError(f"{robot.name}: objects: none has a colour or a marker to track.")
        self.lens = lens
        self.sightings: dict[str, Sighting] = {}
        self._followers: dict[str, Follower] = {}
        self._optics: object = None

    def track(self, image: Image, tick: int, time: float, reset: bool = False) -> Scene:
        """Find the objects in a BGR or grey picture, which must not be written to afterwards.

        `reset` says that things may have been moved anywhere. The scene's is also set if one was.
        """
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        resolution = (image.shape[1], image.shape[0])
        if max(resolution) > LARGEST_SIDE:
            raise InputError(f"A picture's sides are at most {LARGEST_SIDE} pixels; shrink it.")
        if reset or self._optics != (resolution, self.lens):
            self._followers = {
                name: Follower(self._finder(thing, resolution))
                for name, thing in self.objects.items()
            }
            self._optics = (resolution, self.lens)
        self.sightings = {
            name: sighting
            for name, follower in self._followers.items()
            if (sighting := follower.find(image, time))
        }
        poses = {name: sighting.pose for name, sighting in self.sightings.items()}
        jumped = any(follower.jumped for follower in self._followers.values())
        return Scene(tick, time, poses, reset=reset or jumped)

    def _finder(self, thing: TrackedObject, resolution: tuple[int, int]) -> Finder:
        plane = plane_at(thing.height, self.camera, resolution, self.lens)
        if thing.marker is None:
            return ColourFinder(thing, plane)
        return MarkerFinder(thing, plane, self.camera.dictionary)
