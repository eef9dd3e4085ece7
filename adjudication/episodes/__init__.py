"""Playing cases here: models' runs, and the engine for hidden evidence that agents and doctors play too."""
