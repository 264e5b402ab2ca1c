from dataclasses import dataclass
from typing import Any

from django import forms

from apps.datasets.link_decisions import Answers
from apps.datasets.models import Dataset, Upload
from locpromo.intake.advice import column_option
from locpromo.intake.layouts import FIELDS, NOUNS, FieldSpec
from locpromo.intake.options import SEPARATORS, TEXT_OPTIONS
from locpromo.intake.previewing import FilePreview, Preview
from locpromo.web.forms import cleaned, time_zones

AUTOMATIC = ("", "Automatic")
ROLES = [*((role, noun.capitalize()) for role, noun in NOUNS.items()), ("", "Leave out")]
ANSWERS = [
    ("", "Choose"),
    ("yes", "Yes: its erasures and opt-outs hold here"),
    ("no", "No: the same ids mean other people"),
]
ANSWER_VALUES = {True: "yes", False: "no", None: ""}
CHOSEN = "="  # before a column's name, so that "none" and "as detected" are no column's name
SAME_PEOPLE = "same."  # before a data set's name


class FilesInput(forms.FileInput):
    """An input for several files at once."""

    allow_multiple_selected = True


class UploadForm(forms.Form):
    """Files, and the data set that they are for. `uploads.save_upload` holds the rules."""

    name = forms.CharField(
        label="Data set",
        max_length=60,
        help_text="A new name makes a new data set. An existing one is added to.",
        widget=forms.TextInput({"list": "names", "autocomplete": "off"}),
    )
    files = forms.Field(required=False, widget=FilesInput({"required": True, "class": "h-100"}))  # type: ignore[assignment]


class DeleteForm(forms.Form):
    """Confirms a deletion, by the data set's name and the id of the one that the page showed."""

    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))
    shown = forms.IntegerField(required=False)

    def __init__(self, dataset: Dataset, data: Any) -> None:
        super().__init__(data, auto_id="%s")
        self.dataset = dataset
        self.fields["name"].label = f"Type {dataset} to confirm"

    def clean(self) -> None:
        if self.cleaned_data.get("shown") not in (None, self.dataset.pk):
            self.add_error(
                "name", f"{self.dataset} was deleted and made anew meanwhile. This one has not been deleted."
            )
        elif self.cleaned_data.get("name", self.dataset.name) != self.dataset.name:
            self.add_error("name", "That is not this data set's name, so nothing was deleted.")


def _select(label: str, choices: Any = (), **attrs: str) -> forms.CharField:
    """Make a list to choose from that takes any text, since the reader checks it and explains what is wrong."""
    return forms.CharField(label=label, required=False, strip=False, widget=forms.Select(attrs, choices))


@dataclass(frozen=True)
class ReviewedTable:
    """One table of a preview, with the fields that choose its columns."""

    file: FilePreview
    noun: str
    fields: list[tuple[forms.BoundField, FieldSpec]]
    headings: list[tuple[str, str | None]]  # each column, and the label of what it is read as


class ReviewForm(forms.Form):
    """Every choice about how an upload is read: its answers, its files' roles, the options and the columns."""

    timezone = _select("Time zone", lambda: [AUTOMATIC, *((zone, zone) for zone in time_zones())])
    date_order = _select("Date order", [AUTOMATIC, ("dmy", "Day first"), ("mdy", "Month first")])
    separator = _select("Separator", [AUTOMATIC, *((name, name.capitalize()) for name in SEPARATORS.values())])
    encoding = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Automatic"}))
    sheet = forms.CharField(required=False, strip=False, widget=forms.TextInput({"placeholder": "Automatic"}))

    def __init__(self, upload: Upload, data: Any) -> None:
        super().__init__(data, auto_id="%s")
        self.upload = upload
        self.questions = sorted(key for key in data if key.startswith(SAME_PEOPLE) and "\0" not in key)
        self.roles = [f"role-{position}" for position in range(len(upload.file_names))]
        for position, key in enumerate(self.questions):
            label = f"The same people as in {key.removeprefix(SAME_PEOPLE)}?"
            self.fields[key] = _select(label, ANSWERS, id=f"same-{position}")
        for key, file_name in zip(self.roles, upload.file_names, strict=True):
            self.fields[key] = _select(file_name, ROLES)
        for role, specs in FIELDS.items():
            for name, spec in specs.items():
                self.fields[f"{role}.{name}"] = _select(spec.label, id=f"{role}-{name}")

    @classmethod
    def from_upload(cls, upload: Upload, answers: Answers) -> "ReviewForm":
        """Make the form that shows an upload's choices, and the questions that its rows raise."""
        data = {name: upload.options[name] for name in TEXT_OPTIONS}
        data["separator"] = SEPARATORS.get(data["separator"], data["separator"])
        data |= {f"role-{position}": role for position, role in enumerate(upload.roles)}
        data |= {SAME_PEOPLE + other: ANSWER_VALUES[same] for other, same in answers.items()}
        for role, columns in upload.options["columns"].items():
            data |= {f"{role}.{name}": CHOSEN + column for name, column in columns.items()}
        return cls(upload, data)

    def save(self) -> None:
        """Store the choices with the upload."""
        upload, values = self.upload, cleaned(self)
        columns: dict[str, dict[str, str]] = {}
        for role, specs in FIELDS.items():
            for name in specs:
                if (choice := values[f"{role}.{name}"]).startswith(CHOSEN):
                    columns.setdefault(role, {})[name] = choice.removeprefix(CHOSEN)
        answer_of = {value: answer for answer, value in ANSWER_VALUES.items()}
        upload.roles = [values[key] if values[key] in FIELDS else "" for key in self.roles]
        upload.options = {name: values[name] for name in TEXT_OPTIONS} | {"columns": columns}
        upload.answers = {key.removeprefix(SAME_PEOPLE): answer_of.get(values[key]) for key in self.questions}
        Upload.objects.filter(pk=upload.pk).update(roles=upload.roles, options=upload.options, answers=upload.answers)

    def general_fields(self) -> list[forms.BoundField]:
        """List the fields that are not about one table's columns, in the page's order."""
        return [self[key] for key in (*self.questions, *self.roles, *self.declared_fields)]

    def tables(self, preview: Preview) -> list[ReviewedTable]:
        """Offer each table's columns. They are chosen by role, so of several sheets of a role the first has them."""
        tables: list[ReviewedTable] = []
        for file in preview.files:
            is_first = all(table.file.role != file.role for table in tables)
            specs = FIELDS[file.role]
            fields = [(self._column_field(file, name), spec) for name, spec in specs.items()] if is_first else []
            labels = {column: specs[name].label for name, column in file.mapping.items()}
            headings = [(column, labels.get(column)) for column in file.columns]
            tables.append(ReviewedTable(file, NOUNS[file.role], fields, headings))
        return tables

    def add_problem(self, preview: Preview) -> forms.BoundField | None:
        """Mark the fields that would mend a preview's problem, and return the first, which shows it as its error."""
        unanswered = [key for key in self.questions if not self.data[key]]
        keys_by_option = {name: [name] for name in TEXT_OPTIONS}
        keys_by_option |= {"roles": self.roles, "same_people_as": unanswered or self.questions}
        for file in preview.files:
            keys_by_option |= {column_option(file.role, name): [f"{file.role}.{name}"] for name in FIELDS[file.role]}
        keys = [key for option in preview.problem_options for key in keys_by_option.get(option, ())]
        for key in keys:
            self.fields[key].widget.attrs |= {"aria-invalid": "true", "aria-describedby": "problem"}
        if not keys:
            return None
        self.add_error(keys[0], str(preview.problem))
        return self[keys[0]]

    def _column_field(self, file: FilePreview, name: str) -> forms.BoundField:
        field, is_required = self[f"{file.role}.{name}"], FIELDS[file.role][name].required
        column, chosen = file.mapping.get(name), (field.data or "").removeprefix(CHOSEN)
        detected = f"{column} (detected)" if column else "Not found"
        choices = [AUTOMATIC if field.data else ("", detected), *((CHOSEN + each, each) for each in file.columns)]
        if chosen and chosen not in file.columns:
            choices.append((field.data, column or f"{chosen} (not in the file)"))
        if not is_required:
            choices.append((CHOSEN, "No column"))
        elif not column:
            field.field.widget.attrs["class"] = "is-invalid"
        field.field.widget.choices = choices
        return field
