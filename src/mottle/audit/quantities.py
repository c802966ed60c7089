"""What is written of an audit."""

from mottle.audit.audit import Audit
from mottle.measure.measurement import Quantity


def audited_quantities(audit: Audit) -> list[Quantity]:
    return [
        Quantity("audited_fraction", "Audited fraction", audit.fractions, share=True, main=True),
        Quantity(
            "audited_material_fraction",
            "Audited fraction of the material",
            audit.material_fractions,
            share=True,
            main=True,
        ),
        Quantity("map_precision", "Precision of the map", audit.precision, share=True),
        Quantity("map_recall", "Recall of the map", audit.recall, share=True),
    ]
