"""What each kind of stage minimises. Every loss is a vector [B], in nats per sentence."""
