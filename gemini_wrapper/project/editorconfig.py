"""What `.editorconfig` says about a file."""

from pathlib import Path

from gemini_wrapper.errors import InputError


def editorconfig_of(file: Path) -> dict[str, str]:
    import editorconfig

    try:
        return {name: value.lower() for name, value in editorconfig.get_properties(str(file)).items()}
    except (editorconfig.EditorConfigError, UnicodeError) as error:
        raise InputError(f"An .editorconfig above {file} is not valid UTF-8 INI: {error}") from None
