"""From a batch of users to the few hundred candidates of each."""
