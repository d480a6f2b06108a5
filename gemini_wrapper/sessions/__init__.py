"""What is kept between calls and processes."""
