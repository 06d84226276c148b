"""From a labelled picture to a varied training sample."""
