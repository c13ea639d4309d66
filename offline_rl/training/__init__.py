"""A thin LightningModule per objective, and the loop that runs it."""
