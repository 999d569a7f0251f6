"""Lets a notebook show a result as its report."""


class Displayed:
    """A result that `surefoot.report.page` can lay out."""

    def _repr_html_(self) -> str:
        # The one import that points upwards. Only a notebook calls this, never Surefoot.
        from surefoot import report

        return report.page(self)._repr_html_()
