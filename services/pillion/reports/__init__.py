"""From outlines to what people read: measurements, the report, pictures and the summary."""
