"""The base LightningModule, our callbacks and logger, and the Trainer that runs them."""
