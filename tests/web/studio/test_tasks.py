import pytest

from labelkin.errors import InputError
from labelkin.views.sheet import configuration
from labelkin.web.studio.tasks import Control

TWO = '<Choice value="a"/><Choice value="b"/>'


def control(name="kind", tag="Choices", options="", inside=TWO):
    return f'<{tag} name="{name}" toName="body" {options}>{inside}</{tag}>'


def view(*controls):
    return f'<View><Text name="body" value="$text"/>{"".join(controls)}</View>'


@pytest.mark.parametrize(
    ("tag", "fault"),
    [
        (control(tag="Taxonomy"), r"\(<Taxonomy>\) is not a <Choices>"),
        (control(options='choice="multiple"'), "allows several choices"),
        (control(options='perRegion="true"'), "labels parts of a task"),
        (control(options='value="$options"'), "takes its choices from each task"),
        (control(inside='<Choice value="$a"/><Choice value="b"/>'), "from each task"),
        (control(inside=f'<Choice value="c">{TWO}</Choice>'), "has nested choices"),
        (control(inside='<Choice value="a"/>'), "fewer than two"),
    ],
)
def test_a_control_that_cannot_be_served_is_named(tag, fault):
    with pytest.raises(InputError, match=f"The control 'kind' .*{fault}"):
        Control.read(view(tag))


def test_of_several_controls_the_one_that_fits_is_taken_or_must_be_named():
    others = control("note", "TextArea", inside=""), control("tags", options='choice="multiple"')
    assert Control.read(view(*others, control())) == Control("kind", "body", ("a", "b"), ("text",))
    with pytest.raises(InputError, match="'kind', 'mood' could each hold the labels"):
        Control.read(view(control(), control("mood")))
    assert Control.read(view(control(), control("mood")), "mood").name == "mood"


def test_the_configuration_that_ask_writes_is_served():
    read = Control.read(configuration(["$5 <bill>", "Cat", "cat", "Dog", "no class fits"]))
    assert read.classes(["cat", "dog"]) == {
        "$5 <bill>": "$5 <bill>",
        "Cat": "Cat",
        "cat": "cat",
        "Dog": "dog",
        "no class fits": "",
    }
