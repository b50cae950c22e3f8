"""The paper's image tasks. They use harda's methods and trainer, and are imported only when images are at hand."""
