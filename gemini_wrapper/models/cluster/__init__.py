"""What a job and its workers on other hosts share. It needs the extra, so it is imported only when used."""
