"""The plan's fixed words. English and Korean are here; an agent translates for the rest."""

from collections.abc import Mapping
from typing import Any

TEXTS = {
    "audience": ("Audience", "대상"),
    "level": ("Level", "수준"),
    "constraints": ("Constraints", "조건"),
    "assumptions": ("Assumptions", "가정한 사항"),
    "objectives": ("Objectives", "학습 목표"),
    "timetable": ("Timetable", "시간표"),
    "day": ("Day {}", "{}일차"),
    "time": ("Time", "시간"),
    "minutes": ("Minutes", "분"),
    "duration": ("{} min", "{}분"),
    "session": ("Session", "내용"),
    "continued": ("continued", "계속"),
    "break": ("Break", "휴식"),
    "lunch": ("Lunch", "점심시간"),
    "total": ("Total", "합계"),
    "sessions": ("Sessions", "세부 내용"),
    "exercise": ("Exercise", "실습"),
    "materials": ("Materials", "준비물"),
    "assessment": ("Assessment", "평가"),
    "sources": ("Sources", "참고 자료"),
    "no_sources": ("No sources were used.", "참고한 자료가 없습니다."),
    "own_notes": ("Teacher's notes: {}", "강사 자료: {}"),
    "not_passed": (
        "This plan did not pass review. Check it before you teach from it.",
        "이 계획안은 검토를 통과하지 못했습니다. 수업 전에 내용을 확인하세요.",
    ),
    "ungrounded": (
        "No web search backs the research on: {}",
        "웹 검색 없이 조사한 주제: {}",
    ),
    "not_researched": ("Research failed for: {}", "조사에 실패한 주제: {}"),
    "unread": (
        "These notes were not read; the run's summary says how to include them: {}",
        "읽지 못한 자료(원인과 해결 방법은 실행 요약에 있습니다): {}",
    ),
    "partly_read": (
        "The notes were too long to use whole. Some or all of these were left out: {}",
        "자료가 길어 일부 또는 전체를 반영하지 못한 파일: {}",
    ),
    "rules": ("Rules from the teacher's materials", "강사 자료의 규칙"),
    "sheets": ("Sheets", "활동지"),
    "answer_key": ("Answer key", "정답과 해설"),
    "not_kept": (
        "The timetable could not keep these times: {}",
        "시간표에 반영하지 못한 시간 조건: {}",
    ),
    "fitted": (
        "These differ from the stated length, to fit the day: {}",
        "일정에 맞추느라 정해진 길이와 달라진 시간: {}",
    ),
    "not_made": (
        "Missing here, as they could not be made: sessions {}",
        "자료를 만들지 못해 빠진 차시: {}",
    ),
    "doubtful_rules": (
        "Rules to check: the teacher's materials do not have these words",
        "확인이 필요한 규칙: 강사 자료에 같은 표현이 없음",
    ),
}
# Scripts give translations by position, so new texts go last, and may be left in English.
FEWEST_TRANSLATED = list(TEXTS).index("rules")
COLUMNS = {"english": 0, "en": 0, "영어": 0, "korean": 1, "ko": 1, "한국어": 1}


def choose(language: str) -> dict[str, Any]:
    """The texts in a language; or in English, marked `foreign`, if they need translating."""
    column = COLUMNS.get(language.strip().lower())
    texts = {key: both[column or 0] for key, both in TEXTS.items()}
    return {"texts": texts, "foreign": column is None}


def translated(
    texts: Mapping[str, str], translation: Mapping[str, list[str]] | None
) -> dict[str, str]:
    return {**texts, **dict(zip(texts, translation["texts"] if translation else (), strict=False))}


def check(translation: Mapping[str, list[str]]) -> str | None:
    texts = translation["texts"]
    if len(texts) not in (FEWEST_TRANSLATED, len(TEXTS)):
        return f"Give exactly {len(TEXTS)} texts, in the order given, not {len(texts)}."
    for text, (english, _) in zip(texts, TEXTS.values(), strict=False):
        if text.count("{}") != english.count("{}"):
            return f"'{text}' is in the place of '{english}'. Keep the order, and every {{}}."
    return None
