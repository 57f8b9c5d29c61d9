"""The scenes of the lessons: a few lines of code each, and the figure of what they compute.

A lesson file only names a scene. All the code that runs is in this package.
"""

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.pytorch.scenes import datasets, language_models, masks, series, text
from batchlens.pytorch.scenes.scene import Scene
from batchlens.teaching.figures import Performance
from batchlens.teaching.material import Material

SCENES: dict[str, Scene] = {
    scene.name: scene
    for module in (text, masks, series, datasets, language_models)
    for scene in module.scenes
}


def perform(name: str, material: Material, recipe: Recipe) -> Performance:
    """Run a scene on the material. The recipe gives the numbers in its code."""
    if name not in SCENES:
        raise InputError(f"This Batchlens has no scene {name!r}. Upgrade, or mend the lesson.")
    return SCENES[name].perform(material, recipe)
