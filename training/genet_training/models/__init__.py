"""The parts that are learnt or counted, under the ranker."""
