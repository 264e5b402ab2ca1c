"""The docs' Python examples run as they are written."""

from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from locpromo.engine.fitting import Recipe, Training
from locpromo.engine.influence import Site
from locpromo.engine.seeding import plan_seeds

ROOT = Path(__file__).parents[2]


def examples(page, language="python"):
    return [token.content for token in MarkdownIt().parse((ROOT / page).read_text()) if token.info == language]


def run(page, **names):
    """Run a page's one Python example with `names` defined, and return all that is defined afterwards."""
    [source] = examples(page)
    exec(source, names)
    return names


@pytest.fixture(scope="module")
def notebook():
    return run("docs/architecture.md")


@pytest.mark.quick
def test_the_notebook_chooses_seeds(notebook):
    assert notebook["seed"].reason


@pytest.mark.quick
def test_the_toy_model_scores_and_plans(notebook):
    network, toy = notebook["network"], run("CONTRIBUTING.md")
    [line] = [text for text in examples("CONTRIBUTING.md", "text") if "Recipe" in text]
    model = eval(f"{{{line}}}", toy | {"Recipe": Recipe})["mutual"].train(Training(network))

    seeds, friends = network.friends.tocoo().coords
    scores, _ = model.score(seeds, friends, np.zeros_like(seeds))
    assert np.array_equal(scores, 1 + (network.friends @ network.friends).toarray()[seeds, friends])
    assert len(plan_seeds(model, Site.of(network, 0), k=5).seeds) == 5


@pytest.mark.parametrize("page", ["docs/models/seeding.md", "docs/models/recommendation.md"])
def test_the_models_examples_go_on_from_the_notebook(notebook, page):
    run(page, network=notebook["network"])
